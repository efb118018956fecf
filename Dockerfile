# The FeatureCloud app. docs/featurecloud.md says how to use it.
FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir /source && rm -r /source

ENV PYTHONUNBUFFERED=1
EXPOSE 9000 9001

# The controller reaches the app over the container's network, so loopback will not do here.
ENTRYPOINT ["unpooled", "featurecloud", "--listen", "0.0.0.0"]
