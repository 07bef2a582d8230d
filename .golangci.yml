version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports run downward: each area lists what it may import from internal. A final $ excludes subpackages.
    # Only the edges may import apierror/wire, so that no other control flow depends on a wire code.
    depguard:
      rules:
        all:
          list-mode: lax
          files: ["**/internal/**", "!$test", "!**/internal/cli/**", "!**/internal/app/**"]
          deny:
            - {pkg: harbor/internal/app, desc: only the command line assembles a gateway}
            - {pkg: harbor/internal/cli, desc: nothing imports the command line}
        helpers:
          list-mode: lax
          files: [
            "**/internal/apierror/**", "**/internal/digest/**", "**/internal/jsontree/**",
            "**/internal/redact/**", "**/internal/textutil/**", "**/internal/urlutil/**", "!$test",
          ]
          deny: &internal [{pkg: harbor/internal, desc: see the layers in docs/architecture.md}]
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil,
          ]
        config:
          list-mode: lax
          files: ["**/internal/config/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil,
          ]
        catalog:
          list-mode: lax
          files: ["**/internal/catalog/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/catalog,
          ]
        storage:
          list-mode: lax
          files: ["**/internal/storage/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/config, harbor/internal/storage,
          ]
        sandbox:
          list-mode: lax
          files: ["**/internal/sandbox/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/apierror/wire,
            harbor/internal/sandbox,
          ]
        telemetry:
          list-mode: lax
          files: ["**/internal/telemetry/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/apierror/wire,
            harbor/internal/storage, harbor/internal/telemetry,
          ]
        auth:
          list-mode: lax
          files: ["**/internal/auth/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/apierror/wire,
            harbor/internal/auth, harbor/internal/config, harbor/internal/storage,
          ]
        upstream:
          list-mode: lax
          files: ["**/internal/upstream/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/auth, harbor/internal/catalog,
            harbor/internal/config, harbor/internal/upstream,
          ]
        stages:
          list-mode: lax
          files: ["**/internal/invoke/*/*.go", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/auth$, harbor/internal/catalog,
            harbor/internal/config, harbor/internal/storage/cache, harbor/internal/upstream$,
          ]
        service:
          list-mode: lax
          files: ["**/internal/service/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/auth, harbor/internal/catalog,
            harbor/internal/config, harbor/internal/invoke/, harbor/internal/service, harbor/internal/upstream,
            harbor/internal/sandbox$, harbor/internal/sandbox/transpile,
          ]
        invoke:
          list-mode: lax
          files: ["**/internal/invoke/*.go", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/auth$, harbor/internal/catalog,
            harbor/internal/invoke/, harbor/internal/service$, harbor/internal/storage/store,
            harbor/internal/telemetry, harbor/internal/upstream$,
          ]
        execution:
          list-mode: lax
          files: ["**/internal/execution/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/apierror/wire,
            harbor/internal/auth$, harbor/internal/catalog, harbor/internal/execution, harbor/internal/invoke$,
            harbor/internal/invoke/grant, harbor/internal/sandbox$,
            harbor/internal/sandbox/pool, harbor/internal/service$,
            harbor/internal/service/discovery, harbor/internal/storage/store, harbor/internal/telemetry,
          ]
        toolset:
          list-mode: lax
          files: ["**/internal/toolset/**", "!$test"]
          deny: *internal
          allow: [
            harbor/internal/apierror$, harbor/internal/digest, harbor/internal/jsontree, harbor/internal/redact,
            harbor/internal/textutil, harbor/internal/urlutil, harbor/internal/apierror/wire,
            harbor/internal/auth$, harbor/internal/catalog, harbor/internal/config, harbor/internal/execution,
            harbor/internal/invoke/grant, harbor/internal/sandbox$, harbor/internal/service$,
            harbor/internal/service/discovery, harbor/internal/telemetry,
          ]
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [bodyclose, unparam]
formatters:
  enable:
    - gofmt
