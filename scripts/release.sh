#!/usr/bin/env bash
# Builds an archive of worker, publisher and gateway for each platform, in dist/. Needs Go, tar and zip.
# usage: scripts/release.sh VERSION [OS/ARCH...]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
[[ $version =~ ^v[0-9A-Za-z.+-]+$ ]] || { echo "usage: $0 VERSION [OS/ARCH...], with a version such as v1.0.0" >&2; exit 2; }
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

for platform in "$@"; do
  os=${platform%/*} arch=${platform#*/}
  name=compactd_${version}_${os}_$arch
  rm -rf "dist/$name" "dist/$name".{zip,tar.gz}
  mkdir -p "dist/$name/examples"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
    -ldflags "-s -w -X github.com/compactd/compactd/internal/cli.version=$version" -o "dist/$name/" ./cmd/...
  cp -R README.md CHANGELOG.md docs "dist/$name/"
  cp examples/session.json "dist/$name/examples/"
  if [ "$os" = windows ]; then (cd dist && zip -qr "$name.zip" "$name"); else tar -czf "dist/$name.tar.gz" -C dist "$name"; fi
  rm -r "dist/$name"
  echo "built $name"
done
(cd dist && { sha256sum compactd_"$version"_* 2>/dev/null || shasum -a 256 compactd_"$version"_*; } >"checksums_$version.txt")
