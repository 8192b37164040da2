FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/fruitlab UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
# The dependencies come first, so that a change of code does not fetch TensorFlow again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --extra lab --no-install-project
COPY . .
RUN uv sync --locked --no-dev --extra lab --no-editable

FROM python:3.11-slim
# A new named volume takes the owner of the folder that it covers.
RUN useradd --create-home --uid 1000 fruitlab && install -d -o fruitlab -g fruitlab /data /weights /backups /station
COPY --from=build /opt/fruitlab /opt/fruitlab
ENV PATH=/opt/fruitlab/bin:$PATH
USER fruitlab
WORKDIR /home/fruitlab
ENTRYPOINT ["fruitlab"]
