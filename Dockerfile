FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml constraints.txt package.json README.md /source/
COPY scripts /source/scripts
COPY frontend /source/frontend
COPY backend /source/backend
RUN python -m venv /opt/driftmap \
 && /opt/driftmap/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/driftmap /opt/driftmap
RUN useradd --create-home --uid 1000 driftmap && install -d -o driftmap -g driftmap /data /cache
# Kernels are compiled for the host's processor at first use, so their cache is a volume, not a layer.
ENV PATH=/opt/driftmap/bin:$PATH DRIFTMAP_DATA_DIR=/data NUMBA_CACHE_DIR=/cache
# Otherwise every thread has a heap that keeps what it frees.
ENV MALLOC_ARENA_MAX=2
USER driftmap
EXPOSE 8000
CMD ["driftmap", "serve", "--host", "0.0.0.0", "--no-browser"]
