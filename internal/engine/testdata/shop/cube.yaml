# The cube of the examples in docs/reference/functions.md.
name: Shop
dimensions:
  - name: Time
    from: months
    key: id
    hierarchies:
      - name: Time
        all: All Time
        levels:
          - {name: Year, period: year}
          - {name: Quarter, period: quarter}
          - {name: Month, column: id, label: month, period: month}
cubes:
  - name: Shop
    from: sales
    dimensions:
      - name: Geo
        from: cities
        key: city
        hierarchies:
          - name: Geo
            all: All Geo
            levels:
              - {name: Country}
              - {name: City, properties: [{name: Code}]}
      - {name: Time, via: month}
      - name: Product
        hierarchies:
          - {name: Product, all: All Product, levels: [{name: Item}]}
      - {name: Shipped, use: Time, via: shipped}
    measures:
      - {name: Units, sum: units}
      - {name: Revenue, sum: revenue}
    calculated:
      - {name: Price, mdx: "[Measures].[Revenue] / [Measures].[Units]"}
    kpis:
      - {name: Volume, value: "[Measures].[Units]", goal: "80", status: "1", trend: "0", weight: "2", currentTime: "[Time].[2025]"}
