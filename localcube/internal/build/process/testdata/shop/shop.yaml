source: .
tables: [{name: sales, from: "sales*.csv"}]
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: day, levels: [{name: Year}, {name: Month}]}
      - {name: Product, from: product, key: product, levels: [{name: Category, column: category}, {name: Item, column: name}]}
    measures: [{name: Amount, sum: amount}]
    aggregations: {list: [[Product.Category]]}
