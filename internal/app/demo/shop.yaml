name: Shop
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - name: Date
        date: date
      - name: Geo
        levels:
          - {name: Country, column: country}
          - {name: City, column: city}
      - name: Product
        from: product
        key: product
        levels:
          - {name: Category, column: category}
          - {name: Item, column: product}
      - name: Channel
        levels:
          - {name: Channel, column: channel}
    measures:
      - {name: Revenue, sum: revenue, format: "#,##0.00"}
      - {name: Cost, sum: cost, format: "#,##0.00"}
      - {name: Units, sum: units, format: "#,##0"}
      - {name: Customers, distinctCount: customer_id, format: "#,##0"}
    calculated:
      - {name: Profit, mdx: "[Measures].[Revenue] - [Measures].[Cost]", format: "#,##0.00"}
      - {name: Margin, mdx: "[Measures].[Profit] / [Measures].[Revenue]", format: "0.0%"}
