# CUDA PyTorch with the concept-filtering trainer and the probes. It also runs without a GPU.
#   docker build -f docker/trainer.Dockerfile .

FROM debian:12.11-slim AS system
COPY docker/scripts/system.sh /build/
RUN /build/system.sh libgomp1

FROM system AS wheel
RUN /build/system.sh gcc libc6-dev
COPY docker/scripts/wheel.sh /build/
COPY pyproject.toml setup.py README.md LICENSE /build/source/
COPY engines /build/source/engines
COPY testbed /build/source/testbed
RUN /build/wheel.sh

FROM system AS trainer
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/dependencies.sh trainer
COPY docker/scripts/package.sh /build/
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
# Jobs may run as any user id, which has no home and no name.
ENV PATH=/opt/testbed/venv/bin:$PATH HOME=/tmp USER=testbed NUMBA_CACHE_DIR=/tmp/numba NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER testbed
CMD ["testbed", "--help"]
