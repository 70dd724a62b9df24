# The three images. `make images` and docker/run build them with their tags and labels. By hand:
#   docker build -f docker/Dockerfile --target full -t nnue-testbed-full .
#   docker run --rm -v "$PWD":/work nnue-testbed-full gauntlet bishop_pair
#
# Docker's older builder runs every stage above its target, needed or not. So the engine stands above torch.
# The testbed itself goes into each image last, so that editing it reinstalls no dependency.

ARG BASE=debian:12.11-slim

FROM $BASE AS system
# `images --prune` finds the stages that a build leaves behind by this label.
LABEL nnue-testbed.stage=1
COPY docker/scripts/system.sh /build/
RUN /build/system.sh libgomp1 libstdc++6

FROM system AS wheel
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/system.sh gcc libc6-dev
RUN /build/dependencies.sh wheel
COPY docker/scripts/wheel.sh /build/
COPY pyproject.toml setup.py LICENSE /build/source/
COPY engines /build/source/engines
COPY testbed /build/source/testbed
RUN /build/wheel.sh

FROM system AS stockfish
ARG ENGINE=debian
ARG ARCH=x86-64-modern
COPY docker/scripts/stockfish.sh docker/scripts/stockfish-debian.sh docker/scripts/stockfish-source.sh /build/
RUN /build/stockfish.sh "$ENGINE" "$ARCH"

FROM system AS without-torch
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/dependencies.sh engine
COPY docker/scripts/package.sh docker/scripts/check-engine.sh /build/
# A container may run as any user id, which has no home and no name.
ENV PATH=/opt/testbed/venv/bin:$PATH HOME=/tmp USER=testbed TESTBED_IN_IMAGE=1
LABEL org.opencontainers.image.licenses=GPL-3.0-or-later
CMD ["testbed", "--help"]

# Stockfish 15.1, the match runner and `verify`. Nets are mounted, so swapping one needs no rebuild.
FROM without-torch AS engine
COPY --from=stockfish /opt/testbed/stockfish /opt/testbed/stockfish
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
ENV STOCKFISH=/opt/testbed/stockfish TESTBED_CACHE=/opt/testbed/cache
RUN /build/check-engine.sh
LABEL org.opencontainers.image.title="NNUE concept testbed: engine"
LABEL org.opencontainers.image.description="Stockfish 15.1 and the match runner"
USER testbed

FROM without-torch AS with-torch
ARG TORCH=cpu
COPY docker/scripts/torch.sh /build/
RUN /build/torch.sh "$TORCH"
RUN /build/dependencies.sh trainer
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM with-torch AS trainer
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
ENV NUMBA_CACHE_DIR=/tmp/numba
LABEL org.opencontainers.image.title="NNUE concept testbed: trainer"
LABEL org.opencontainers.image.description="The trainer and the probes"
USER testbed

FROM system AS nets
COPY docker/scripts/nets.py /build/
COPY nets /build/nets
RUN python3 /build/nets.py

# The whole testbed with its engine and its nets. It works offline, in the folders that are mounted.
FROM with-torch AS full
RUN /build/dependencies.sh full
COPY --from=stockfish /opt/testbed/stockfish /opt/testbed/stockfish
COPY --from=nets /opt/testbed/nets /opt/testbed/nets
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
ENV STOCKFISH=/opt/testbed/stockfish
RUN /build/check-engine.sh discard
COPY docker/scripts/enter.sh /opt/testbed/
# COPY keeps the mode that the checkout's umask gave it.
RUN chmod 755 /opt/testbed/enter.sh
WORKDIR /work
ARG TAG=""
ENV TESTBED_IMAGE_TAG=$TAG
LABEL org.opencontainers.image.title="NNUE concept testbed"
LABEL org.opencontainers.image.description="Measure how much a chess concept matters to a Stockfish 15.1 net, in Elo"
ENTRYPOINT ["/opt/testbed/enter.sh"]
CMD ["--help"]
