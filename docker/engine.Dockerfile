# Stockfish 15.1, the match runner and `verify`, without torch. Nets are mounted, so swapping one needs no rebuild.
#   docker build -f docker/engine.Dockerfile --build-arg ARCH=x86-64-avx2 .
#   docker build -f docker/engine.Dockerfile --target debian .

ARG BASE=debian:12.11-slim

FROM $BASE AS system
COPY docker/scripts/system.sh /build/
RUN /build/system.sh libstdc++6

FROM system AS wheel
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/system.sh gcc libc6-dev
RUN /build/dependencies.sh wheel
COPY docker/scripts/wheel.sh /build/
COPY pyproject.toml setup.py LICENSE /build/source/
COPY engines /build/source/engines
COPY testbed /build/source/testbed
RUN /build/wheel.sh

FROM system AS runner
COPY constraints.txt docker/scripts/dependencies.sh /build/
RUN /build/dependencies.sh engine
COPY docker/scripts/package.sh docker/scripts/check-engine.sh /build/
COPY --from=wheel /build/wheel /build/wheel
RUN /build/package.sh
ENV PATH=/opt/testbed/venv/bin:$PATH STOCKFISH=/opt/testbed/stockfish TESTBED_CACHE=/opt/testbed/cache HOME=/tmp
LABEL org.opencontainers.image.title="NNUE concept testbed: engine"
LABEL org.opencontainers.image.description="Stockfish 15.1 and the match runner"
LABEL org.opencontainers.image.licenses=GPL-3.0-or-later
CMD ["testbed", "--help"]

FROM system AS unpacked
COPY docker/scripts/stockfish-debian.sh /build/
RUN /build/stockfish-debian.sh

FROM runner AS debian
COPY --from=unpacked /opt/testbed/stockfish /opt/testbed/stockfish
RUN /build/check-engine.sh
USER testbed

FROM system AS compiled
RUN /build/system.sh curl g++ git make
ARG ARCH=x86-64-modern
COPY docker/scripts/stockfish-source.sh /build/
RUN /build/stockfish-source.sh "$ARCH"

FROM runner AS source
COPY --from=compiled /opt/testbed/stockfish /opt/testbed/stockfish
RUN /build/check-engine.sh
USER testbed
