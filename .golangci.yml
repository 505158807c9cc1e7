version: "2"

run:
  build-tags: [browser]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - lll
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
        # A bufio.Writer keeps its first error for Flush.
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteRune
        - (*bufio.Writer).WriteString
    lll:
      line-length: 140
      tab-width: 4
    staticcheck:
      checks: [all, -ST1000, -ST1003, -ST1005, -QF1008]
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A struct tag cannot be broken.
      - linters: [lll]
        source: '[` ](help|parser):"'

formatters:
  enable:
    - gofmt
