dimensions:
  product:
    source: $DATA/foodmart/product.csv
    join: [{source: $DATA/foodmart/product_class.csv, as: class, match: {product_class_id: product_class_id}}]
    key: product_id
    levels:
      product_family: class.product_family
      product_department: product_department
      product_category: product_category
      product_subcategory: product_subcategory
      product: product_name
  store:
    source: $DATA/foodmart/store.csv
    key: store_id
    levels: [store_country, store_state, store_city, store_name]
    attributes: [store_type]
  customer:
    source: $DATA/foodmart/customer.csv
    key: customer_id
    levels: {country: country, state: state_province, city: city, customer: fullname}
    attributes: [gender, marital_status]
  promotion:
    source: $DATA/foodmart/promotion.csv
    key: promotion_id
    levels: {media_type: media_type, promotion: promotion_name}

facts:
  sales:
    source: $DATA/foodmart/sales_fact_1997.csv
    join: [{source: $DATA/foodmart/time_by_day.csv, as: days, match: time_id}]
    time: days.the_date
    dimensions: {product: product_id, store: store_id, customer: customer_id, promotion: promotion_id}
    basket: [customer_id, time_id]
    customer: customer_id
    measures:
      unit_sales: sum(unit_sales)
      store_sales: sum(store_sales)
      store_cost: sum(store_cost)
      customer_count: count(distinct customer_id)
      profit_rate: 100 * (store_sales - store_cost) / store_cost
      promotion_sales: sum(case when promotion_id = 0 then 0 else store_sales end)
  inventory:
    source: $DATA/foodmart/inventory_fact_1997.csv
    join: [{source: $DATA/foodmart/time_by_day.csv, as: days, match: time_id}]
    time: the_date
    dimensions: {product: product_id, store: store_id}
    measures:
      units_shipped: sum(units_shipped)
      units_ordered: sum(units_ordered)
