dimensions:
  product:
    levels:
      product: {key: StockCode, name: Description}
  market:
    levels: {country: Country}

facts:
  sales:
    source: $DATA/online_retail/*.csv
    time: InvoiceDate
    dimensions: [product, market]
    basket: InvoiceNo
    customer: CustomerID
    quantity: Quantity
    measures:
      revenue: sum(Quantity * UnitPrice)
      units: sum(Quantity)
      lines: count(*)
      orders: count(distinct InvoiceNo)
