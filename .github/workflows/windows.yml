# Builds the zip and MSI on Debian, tests them under Wine, and then on Windows, where the
# enforcement tests run too. Pushes are signed if the repository has the secrets
# WINDOWS_CERTIFICATE (a PKCS#12 file in base64) and WINDOWS_CERTIFICATE_PASSWORD.
name: windows

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --security-opt seccomp=unconfined # for setarch; see tests/support/windows.py
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the tools
        run: |
          apt-get update
          scripts/install-packages.sh .ci/packages/{build,test,windows,dist-windows}
      # A release is built from Debian's current sources, never from the cache.
      - uses: actions/cache@v4
        if: github.ref_type != 'tag'
        with:
          path: /var/tmp/waldo-cache/windows/prefix
          key: windows-libraries-${{ hashFiles('packaging/windows/libs.sh') }}
      - name: Build twice and compare
        run: make WERROR=-Werror windows-tests check-windows-reproducible
      - name: Test under Wine
        run: make test-windows
      - name: Sign
        if: github.event_name != 'pull_request'
        env:
          CERTIFICATE: ${{ secrets.WINDOWS_CERTIFICATE }}
          PASSWORD: ${{ secrets.WINDOWS_CERTIFICATE_PASSWORD }}
          WINDOWS_TIMESTAMP_URL: ${{ vars.WINDOWS_TIMESTAMP_URL }}
        run: |
          if [ -z "$CERTIFICATE" ]; then
            echo "::warning::There is no certificate, so the packages are not signed."
            exit 0
          fi
          secrets=$(mktemp -d)
          trap 'rm -rf "$secrets"' EXIT
          base64 -d <<<"$CERTIFICATE" >"$secrets/certificate"
          printf %s "$PASSWORD" >"$secrets/password"
          WINDOWS_CERTIFICATE="$secrets/certificate" WINDOWS_CERTIFICATE_PASSWORD_FILE="$secrets/password" \
            make dist-windows
      - uses: actions/upload-artifact@v4
        with:
          name: waldo-windows
          path: build/dist/waldo-*-windows-x64.*
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: test-programs
          path: |
            build/windows/bin
            build/windows/tests
          if-no-files-found: error
          retention-days: 1

  test:
    needs: build
    runs-on: windows-2022
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: waldo-windows
          path: build/dist
      - uses: actions/download-artifact@v4
        with:
          name: test-programs
          path: build/windows
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install pytest pytest-timeout msgpack websocket-client
      - name: Test on Windows
        env:
          PYTHONUTF8: "1"
        run: python -m pytest tests/windows
