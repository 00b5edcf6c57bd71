# From the project's root: docker build --file deploy/Dockerfile --tag slotwise:0.1.0 .
FROM node:22-bookworm AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN npm ci && cargo build --locked --release --package slotwise

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs /etc/ssl/certs
COPY --from=build /source/target/release/slotwise /usr/local/bin/slotwise
USER 65532
EXPOSE 8080
ENTRYPOINT ["slotwise"]
