format: jb-book
root: book/index
parts:
  - caption: Foundations
    chapters:
      - file: book/foundations/compression
      - file: book/foundations/kernels
  - caption: Matching pursuit
    chapters:
      - file: book/pursuit/kmp
      - file: book/pursuit/certified-regression
      - file: book/pursuit/sparse-kpca
      - file: book/pursuit/sparse-kcca
      - file: book/pursuit/retrieval
  - caption: Reference
    chapters:
      - file: book/reference/scoreboard
      - file: book/reference/errata
      - file: book/reference/notation
      - file: book/reference/commands
      - file: book/reference/api
        sections:
          - file: book/reference/api/bounds
          - file: book/reference/api/pursuit
          - file: book/reference/api/kcca
          - file: book/reference/api/datasets
          - file: book/reference/api/page
      - file: book/reference/data
      - file: book/reference/performance
      - file: book/reference/bibliography
