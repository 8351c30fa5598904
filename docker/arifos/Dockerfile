# arifOS is a separate program under AGPL-3.0-only. The gateway only talks to it over HTTP.
ARG PYTHON_IMAGE=docker.io/library/python:3.12-slim-trixie

FROM ${PYTHON_IMAGE}
RUN pip install --no-cache-dir --root-user-action=ignore 'arifos==1!2026.10.17'
RUN useradd --uid 10002 --user-group --create-home --shell /usr/sbin/nologin arifos \
    && install -d -o arifos -g arifos /var/lib/arifos

ENV HOST=0.0.0.0 PORT=8080 FASTMCP_CHECK_FOR_UPDATES=off
USER 10002:10002
WORKDIR /home/arifos
EXPOSE 8080
# Only a connection: its /health also probes for services that are not here.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, socket; socket.create_connection(('127.0.0.1', os.environ['PORT']))"]
CMD ["arifos-mcp", "streamable-http"]
