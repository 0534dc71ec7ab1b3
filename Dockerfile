FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY . .
RUN pip install --constraint constraints.txt .
ARG DEVICE=cpu
# Both FAISS builds install the same module, so one has to replace the other.
RUN if [ "$DEVICE" = gpu ]; then \
      pip uninstall --yes faiss-cpu && pip install --requirement requirements-gpu.txt; \
    fi

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home sketchsearch && install -d -o sketchsearch -m 700 /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH SKETCHSEARCH_DATA_DIR=/data
USER sketchsearch
VOLUME /data
EXPOSE 8000
CMD ["sketchsearch", "serve", "--host", "0.0.0.0"]
