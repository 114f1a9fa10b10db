#!/bin/bash
# usage: graphs.sh BUILD-FOLDER
# Runs graphs.py on the built tool, with the Python that has NetworkX and pandas.
set -euo pipefail
python=$1/python/bin/python
if [ ! -x "$python" ]; then echo "graphs is skipped: there is no $python; ./dev test --all makes it" && exit 77; fi
PATH=$1/bin:$PATH PYTHONDONTWRITEBYTECODE=1 "$python" -m pytest -q "$(dirname "$0")/graphs.py"
