# Each pay is a power of two, so a total names its facts.
# firm1.cub is this definition as the last release of format 1 built it.
name: Firm
dimensions:
  - name: Staff
    from: staff
    key: id
    attributes:
      - {name: Dept, properties: [{name: Budget}]}
      - {name: Salary}
    hierarchies:
      - {name: Org, levels: [{name: Org, column: id, label: name, parent: boss, properties: [{name: Wage, column: salary}]}]}
      - {name: Units, levels: [{name: Dept}, {name: Who, column: id, label: name}]}
      - {name: Bands, levels: [{name: Dept}, {name: Band, column: salary}]}
cubes:
  - name: Pay
    from: pay
    dimensions:
      - {name: Staff}
      - {name: Geo, levels: [{name: Country}, {name: Town}]}
      - {name: Plan, noAll: true, levels: [{name: Plan}]}
    measures: [{name: Pay, sum: pay}, {name: Cost, sum: cost}, {name: Weighted, sum: pay}]
    groups:
      - {from: targets, links: [{dimension: Plan, via: plan}], measures: [{name: Target, sum: target}, {name: Rate, max: rate}]}
    calculated:
      - {name: Margin, mdx: "Measures.Pay - Measures.Cost"}
      - {name: Raised, mdx: 'Staff.Org.CurrentMember.Properties("Wage") + 1'}
      - {name: One, mdx: "1"}
    sets:
      - {name: Bosses, mdx: "Staff.Org.[All].Children"}
    script: |
      SCOPE(Measures.Weighted, Staff.Org.[Level 01].Members); THIS = Staff.Org.CurrentMember.Properties("Wage"); END SCOPE;
  - name: Stock
    from: stock
    dimensions: [{name: Staff}]
    measures: [{name: Stock, sum: stock}]
  - {name: Both, include: [{cube: Pay}, {cube: Stock}]}
  - {name: Outer, include: [{cube: Both}]}
  - {name: Bare, include: [{cube: Pay, measures: [Pay, Margin], hide: [Pay], dimensions: [Staff]}]}
  - name: Again
    from: pay
    dimensions: [{name: Place, levels: [{name: Place, column: town}]}]
    measures: [{name: Spent, sum: cost}]
roles:
  - name: Mid
    cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Org, members: [{allow: "[Staff].[Org].[Chief].[Mid]"}]}]}]
  - name: Ann
    cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Units, members: [{allow: "[Staff].[Units].[Audit].[Ann]"}]}]}]
  - name: Audit
    cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Units, members: [{allow: "[Staff].[Units].[Audit]"}]}]}]
  - name: John
    cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Units, members: [{allow: "[Staff].[Units].[Sales].[John Smith]"}]}]}]
  - name: NoSalary
    cubes: [{cube: Pay, dimensions: [{dimension: Staff, hierarchy: Salary, deny: true}]}]
  - name: France
    allCubes: true
    cubes: [{cube: Pay, denyMeasures: [Cost], dimensions: [{dimension: Geo, members: [{allow: "[Geo].[France]"}]}]}]
  - {name: NoPay, allCubes: true, cubes: [{cube: Pay, deny: true}]}
