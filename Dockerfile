FROM node:22-bookworm-slim AS page
WORKDIR /source/ui
COPY ui/package.json ui/package-lock.json ./
RUN npm ci --include=dev
COPY . /source
RUN npm run build

FROM rust:1.95-bookworm AS command
WORKDIR /source
COPY . .
COPY --from=page /source/ui/dist ui/dist
RUN cargo build --release --locked --package tiller

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 tiller \
    && install -d -o tiller /data /workspace
COPY --from=command /source/target/release/tiller /usr/local/bin/
USER 1000
ENV TILLER_HOME=/data
VOLUME /data
WORKDIR /workspace
EXPOSE 7420
ENTRYPOINT ["tini", "--"]
CMD ["tiller", "serve", "--host", "0.0.0.0", "--port", "7420", "--sandbox", "external"]
