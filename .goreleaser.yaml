version: 2
project_name: modelpin

before:
  hooks:
    - scripts/collect-licenses THIRD_PARTY_LICENSES

builds:
  - &command
    id: acpprobe
    binary: acpprobe
    main: ./cmd/acpprobe
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/modelpin/modelpin/internal/build.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
  - <<: *command
    id: acpseller
    binary: acpseller
    main: ./cmd/acpseller

archives:
  - files: [LICENSE, THIRD_PARTY_LICENSES, README.md, docs/*, deploy/acpseller.service, deploy/git-*]
    format_overrides:
      - goos: windows
        formats: [zip]

snapshot:
  version_template: "0.0.0-{{ .ShortCommit }}"

changelog:
  disable: true
