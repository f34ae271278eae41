# From the repository's root: docker build -f deploy/Dockerfile -t patternstream:0.1.0 .
FROM python:3.14-slim-bookworm AS base

# numba reuses a kernel only on the CPU model that it was compiled for, so the image names one that any host has.
FROM base AS cpu-amd64
ENV NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES=+popcnt

FROM base AS cpu-arm64
ENV NUMBA_CPU_NAME=generic

FROM cpu-${TARGETARCH}
RUN --mount=target=/source pip install --no-cache-dir --constraint /source/constraints.txt '/source[registry,aws,plot]'

# A cache that cannot be written to is not used. Group 0 serves platforms that choose the user's id.
ENV NUMBA_CACHE_DIR=/var/cache/patternstream PYTHONUNBUFFERED=1
RUN --mount=target=/source python /source/deploy/compile_kernels.py \
    && useradd --uid 10001 --gid 0 patternstream \
    && chown -R 10001:0 "$NUMBA_CACHE_DIR" \
    && chmod -R g=u "$NUMBA_CACHE_DIR"

USER 10001:0
EXPOSE 6066
ENTRYPOINT ["patternstream"]
CMD ["worker", "--http", "0.0.0.0:6066"]
