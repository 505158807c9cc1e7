name: Shop
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: date}
      - name: Geo
        from: store
        key: store
        levels:
          - {name: Country, column: country}
          - {name: City, column: city, properties: [{name: Floor Area, column: area}]}
        attributes:
          - {name: Size, column: size}
      - name: Product
        levels:
          - {name: Family, column: family}
          - {name: Item, column: item}
      - name: Staff
        from: staff
        key: clerk
        levels:
          - {name: Staff, column: clerk, label: name, parent: boss}
      - name: Zone
        from: store
        key: store
        levels:
          - {name: Land, column: country}
          - {name: State, column: state, hideIf: blank}
          - {name: Town, column: city}
    measures:
      - {name: Amount, sum: amount, format: "#,##0.00"}
      - {name: Units, sum: units}
      - {name: Orders, count: "*"}
      - {name: Least, min: amount}
      - {name: Mean, avg: amount}
      - {name: Items, distinctCount: item}
      - {name: Buyers, distinctCount: buyer}
    groups:
      - name: Rent
        from: rent
        links: [{dimension: Geo}]
        measures:
          - {name: Rent, sum: rent}
    calculated:
      - {name: Price, mdx: "[Measures].[Amount] / [Measures].[Units]", format: "0.00"}
      - {name: Share, mdx: "[Measures].[Units] / ([Measures].[Units], [Product].[All])"}
      - {name: Per Buyer, mdx: "[Measures].[Amount] / [Measures].[Buyers]"}
    sets:
      - {name: Best Items, mdx: "TopCount([Product].[Item].Members, 2, [Measures].[Units])"}
    kpis:
      - {name: Growth, value: "[Measures].[Units]", goal: "[Measures].[Units] * 2"}
      - {name: Draft, value: "[Measures].[Units]", hidden: true}
roles:
  - name: France
    cubes:
      - cube: Sales
        denyMeasures: [Rent]
        dimensions:
          - {dimension: Geo, members: [{allow: "[Geo].[FR]"}]}
          - {dimension: Zone, deny: true}
