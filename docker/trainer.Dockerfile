# CUDA PyTorch with the concept-filtering trainer and the probes. It also runs without a GPU.
#   docker build -f docker/trainer.Dockerfile .

ARG BASE=debian:12.11-slim

FROM $BASE AS system
COPY docker/scripts/system.sh /build/
RUN /build/system.sh libgomp1

FROM system AS wheel
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/system.sh gcc libc6-dev
RUN /build/dependencies.sh wheel
COPY docker/scripts/wheel.sh /build/
COPY pyproject.toml setup.py LICENSE /build/source/
COPY engines /build/source/engines
COPY testbed /build/source/testbed
RUN /build/wheel.sh

FROM system AS trainer
COPY constraints.txt docker/scripts/dependencies.sh docker/scripts/torch.sh /build/
RUN /build/torch.sh cuda
RUN /build/dependencies.sh trainer
COPY docker/scripts/package.sh /build/
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
# Jobs may run as any user id, which has no home and no name.
ENV PATH=/opt/testbed/venv/bin:$PATH HOME=/tmp USER=testbed NUMBA_CACHE_DIR=/tmp/numba NVIDIA_DRIVER_CAPABILITIES=compute,utility
LABEL org.opencontainers.image.title="NNUE concept testbed: trainer"
LABEL org.opencontainers.image.description="The trainer and the probes, with CUDA PyTorch"
LABEL org.opencontainers.image.licenses=GPL-3.0-or-later
USER testbed
CMD ["testbed", "--help"]
