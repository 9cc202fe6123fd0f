dimensions:
  product:
    levels: {line: PRODUCTLINE, product: PRODUCTCODE}
  market:
    levels: {territory: TERRITORY, country: COUNTRY, state: STATE, city: CITY}

facts:
  sales:
    source: $DATA/classic_models/sales_data_sample.csv
    time: ORDERDATE
    dimensions: [product, market]
    basket: ORDERNUMBER
    customer: CUSTOMERNAME
    quantity: QUANTITYORDERED
    measures:
      revenue: sum(SALES)
      units: sum(QUANTITYORDERED)
      orders: count(distinct ORDERNUMBER)
