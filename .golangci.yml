version: "2"

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, gocritic, intrange, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocognit:
      min-complexity: 30
    errcheck:
      exclude-functions:
        # Closing what was only read cannot lose anything.
        - (io.ReadCloser).Close
        - (*os.File).Close
    staticcheck:
      # Tests read as scripts with the kit's verbs unqualified.
      dot-import-whitelist: [github.com/compactd/compactd/internal/testkit]
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments: [{allowedPackages: [github.com/compactd/compactd/internal/testkit]}]
    depguard:
      rules:
        pipeline:
          files: ["**/internal/pipeline/*.go", "**/internal/transcript/*.go", "**/internal/notes/*.go", "**/internal/agents/*.go", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: the pipeline knows nothing of NATS}
            - {pkg: net/http, desc: the pipeline does no I/O}
        product:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/compactd/compactd/internal/testkit, desc: it is for tests}
            - {pkg: github.com/tiktoken-go, desc: exact counting is too slow for the product}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
