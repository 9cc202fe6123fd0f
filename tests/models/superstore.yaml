dimensions:
  product:
    levels:
      category: Category
      subcategory: Sub-Category
      product: {key: Product ID, name: Product Name}
  market:
    levels: {region: Region, state: State, city: City}
  buyer:
    levels:
      segment: Segment
      customer: {key: Customer ID, name: Customer Name}

facts:
  sales:
    source: $DATA/superstore/utf8.csv
    time: Order Date
    dimensions: [product, market, buyer]
    basket: Order ID
    customer: Customer ID
    measures:
      revenue: sum(Sales)
      units: sum(Quantity)
      profit: sum(Profit)
      orders: count(distinct "Order ID")
      customers: count(distinct "Customer ID")
      margin: profit / revenue
