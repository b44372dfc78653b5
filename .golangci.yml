version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    lll:
      line-length: 120
      tab-width: 4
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
        no-io:
          files:
            - "**/internal/pipeline/**"
            - "**/internal/{agents,identifiers,notes,summary,toolcall,transcript}/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/nats-io, desc: the pipeline knows nothing of NATS}
            - {pkg: github.com/compactd/compactd/internal/queue, desc: the pipeline knows nothing of NATS}
            - {pkg: net/http, desc: the pipeline does no I/O}
        pure:
          files: ["**/internal/{agents,identifiers,toolcall}/*.go", "!$test"]
          deny:
            - {pkg: github.com/compactd/compactd/internal/transcript, desc: these work on one call or one text}
            - {pkg: github.com/compactd/compactd/internal/pipeline, desc: these work on one call or one text}
        read-only:
          files: ["**/internal/pipeline/{analysis,record,verify}/*.go", "!$test"]
          deny:
            - {pkg: github.com/compactd/compactd/internal/pipeline/draft, desc: these read a session and never edit}
        independent-check:
          files: ["**/internal/pipeline/{analysis,verify}/*.go", "!$test"]
          deny:
            - {pkg: github.com/compactd/compactd/internal/pipeline/record, desc: reading must not depend on writing}
        llm:
          files: ["**/internal/llm/*.go", "!$test"]
          deny:
            - {pkg: github.com/nats-io, desc: the model client knows nothing of NATS}
            - {pkg: github.com/compactd/compactd/internal/queue, desc: the model client knows nothing of NATS}
            - {pkg: github.com/compactd/compactd/internal/pipeline, desc: they share only package summary}
        product:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - {pkg: github.com/compactd/compactd/internal/testkit, desc: it is for tests}
            - {pkg: github.com/tiktoken-go, desc: exact counting is too slow for the product}

  exclusions:
    rules:
      - linters: [lll]
        # A struct tag cannot be broken, and a flag's help text has to be in one.
        source: '`[^`]*help:"[^`]*`$'

formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
