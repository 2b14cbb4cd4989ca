#!/bin/sh
# Installs AWS's own library, which checks requests to Bedrock and their signatures.
set -eu

/usr/bin/python3 -m pip install --quiet --upgrade --target "$WALDO_CACHE/aws" botocore==1.45.11
