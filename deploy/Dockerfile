# Build from the repository's root. EXTRAS=[models] adds torch, for the training worker.
FROM python:3.11-slim-bookworm
ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}" \
    && rm -r /source \
    && useradd --create-home --home-dir /var/lib/nitjury --uid 1000 nitjury
USER 1000
ENV NITJURY_HOME=/var/lib/nitjury NITJURY_LOG_FORMAT=json
EXPOSE 8000
ENTRYPOINT ["nitjury"]
CMD ["web", "--bind", "0.0.0.0:8000"]
