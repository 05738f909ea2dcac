# From the repository's root:  docker build -f deploy/Dockerfile -t tensorwire .

# A builder needs cargo, CA roots, a C compiler (for ring, zstd and mimalloc) and a static glibc of
# 2.34 or later. Older ones load shared libraries to resolve host names, and this image has none.
ARG BUILDER=rust:1.95-slim-bookworm

FROM ${BUILDER} AS build
WORKDIR /build
COPY . .
# Naming the target keeps crt-static away from procedural macros, which cannot be static.
# cargo goes by file times, so without the touch it could take an older checkout for built.
RUN --mount=type=cache,id=tensorwire-registry,target=/usr/local/cargo/registry \
    --mount=type=cache,id=tensorwire-target,target=/build/target,sharing=locked \
    touch build.rs src/lib.rs src/main.rs \
    && RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --locked --target host-tuple \
    && install -D "target/$(rustc --print host-tuple)/release/tensorwire" /image/usr/bin/tensorwire
# For the OTLP exporter: the collector's name, and its certificate.
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && echo "hosts: files dns" > /image/etc/nsswitch.conf
# For large transposes. A volume that is mounted here takes this mode.
RUN install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image /
# A number, since Kubernetes cannot tell from a name that the user is not root.
USER 65532:65532
ENV PATH=/usr/bin \
    TENSORWIRE_LISTEN=0.0.0.0:50051 \
    TENSORWIRE_ADMIN_LISTEN=0.0.0.0:9464 \
    TENSORWIRE_LOG_FORMAT=json
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["tensorwire", "health"]
ENTRYPOINT ["tensorwire"]
CMD ["serve"]
