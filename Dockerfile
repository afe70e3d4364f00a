# Serves a model that `acbilstm export` wrote. See docs/reference/serving.md.
#
#   docker build -t acbilstm .
#   docker run -e ACBILSTM_TOKEN -v "$PWD/model:/model:ro" -p 127.0.0.1:8000:8000 acbilstm
#
# .ci/dockerfile.mjs carries out these steps with no Docker engine, and refuses an instruction that it does not know.

# Debian, since the native ONNX Runtime needs glibc, which Alpine lacks.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json ./
COPY configs configs
# The base image's user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# A container is reached only through an address beyond loopback, so the server does not start without a token.
ENV NODE_ENV=production HOST=0.0.0.0 PORT=8000
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=120s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/health`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
# With `exec`, the signals of `docker stop` and `docker kill` reach the server.
ENTRYPOINT ["sh", "-c", ": \"${ACBILSTM_TOKEN:?give the container a secret, as in -e ACBILSTM_TOKEN=...}\"; exec node /app/dist/cli/main.js serve --host \"$HOST\" --port \"$PORT\" \"$@\"", "acbilstm"]
CMD ["--checkpoint", "/model"]
