web: gunicorn "lagscope.dashboard.app:create_server()" --bind ${LAGSCOPE_HOST:-0.0.0.0}:$PORT --workers 1 --threads 96
