# From the repository's root: docker build -f deploy/Dockerfile -t rushline .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --release --locked --bin rushline

FROM debian:bookworm-slim
# Debian keeps only the newest version of each, so they cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /var/lib/rushline
COPY --from=build /src/target/release/rushline /usr/local/bin/rushline
USER 10001:10001
WORKDIR /var/lib/rushline
# Without a PostgreSQL `store`, the journal is a file here.
VOLUME /var/lib/rushline
# An address, not a secret.
# hadolint ignore=DL3064
ENV RUSHLINE_LISTEN=0.0.0.0:8080 RUSHLINE_PRIVATE_LISTEN=0.0.0.0:8081
EXPOSE 8080 8081
ENTRYPOINT ["rushline"]
CMD ["serve"]
