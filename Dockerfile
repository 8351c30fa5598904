# The runtime's C library must be at least as new as the builder's.
ARG RUST_IMAGE=docker.io/library/rust:1.100-slim-trixie
ARG RUNTIME_IMAGE=docker.io/library/debian:trixie-slim

FROM ${RUST_IMAGE} AS build
ARG RUST_IMAGE
WORKDIR /src
COPY . .
# Cargo goes by file times, and would take an older checkout for the one it has cached.
# Each base gets its own target folder, since Cargo does not notice another C library.
RUN --mount=type=cache,id=aaa-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=aaa-target,target=/cache,sharing=locked \
    find . -type f -exec touch {} + \
    && CARGO_TARGET_DIR="/cache/$(echo "$RUST_IMAGE $(uname -m)" | cksum | cut -d' ' -f1)" \
       cargo install --locked --path . --root /out

FROM ${RUNTIME_IMAGE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates openssl \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 aaa \
    && useradd --uid 10001 --gid aaa --home-dir /data --no-create-home --shell /usr/sbin/nologin aaa \
    && install -d -o aaa -g aaa -m 700 /data
COPY --from=build /out/bin/aaa /usr/local/libexec/aaa-gateway/aaa
COPY --chmod=755 docker/aaa.sh /usr/local/bin/aaa
COPY --chmod=755 docker/healthcheck.sh /usr/local/bin/aaa-healthcheck
COPY --chmod=644 LICENSE /usr/share/doc/aaa-gateway/LICENSE

ENV AAA_HOST=0.0.0.0 AAA_PLAIN_HTTP=true AAA_DATA_DIR=/data
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /data
EXPOSE 3001
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["aaa-healthcheck"]
ENTRYPOINT ["aaa"]
CMD ["serve"]
