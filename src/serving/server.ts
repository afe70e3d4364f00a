import { type AddressInfo, Server } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';
import bearerAuth from '@fastify/bearer-auth';
import swagger from '@fastify/swagger';
import fastify, { type FastifyRequest } from 'fastify';
import { printable } from '../support/printable.js';
import type { Reporter } from '../support/reporter.js';
import { type Address, explainListenFailure, exposureWarning, urlOf } from './address.js';
import { Exchanges } from './exchanges.js';
import { LIMITS } from './limits.js';
import { createMetrics } from './metrics.js';
import type { RequestRecord } from './model-info.js';
import { addPage } from './page/routes.js';
import { BatchQueue } from './queue.js';
import { parseBody, Refusal, refusalOf, refuseBody } from './refusals.js';
import { addModelRoutes } from './routes.js';
import { healthSchema } from './schemas.js';
import type { Supervisor } from './supervisor.js';
import { VERSION } from './version.js';

interface ListenOptions extends Address {
  token?: string;
  maxQueue: number;
  reporter: Reporter;
  onRequest(record: RequestRecord): void;
}

export interface Listener {
  url: string;
  /** Takes no more requests, and answers those that it has accepted. */
  close(): Promise<void>;
}

/** For a request to arrive. The wait for its answer does not count. */
const RECEIVE_MS = 30_000;
/** For clients to read their last answers when the server stops. */
const FLUSH_MS = 5000;
const ROUTES = 'POST /predict, /explain and /label, and GET /model, /metrics, /health and /openapi.json';
const NEEDS_TOKEN = 'The token is missing or wrong; send the header "Authorization: Bearer TOKEN".';

export async function listen(models: Supervisor, options: ListenOptions): Promise<Listener> {
  const { host, port, token, reporter } = options;
  const metrics = createMetrics(models, () => queue.waiting);
  const queue: BatchQueue = new BatchQueue(options.maxQueue, metrics);
  let isClosing = false;

  function refuse(error: Error, { method, routeOptions }: FastifyRequest): Refusal {
    const refusal = refusalOf(error, routeOptions.bodyLimit);
    if (!refusal) reporter.warn(`${method} ${routeOptions.url} failed: ${inspect(error)}`);
    return refusal ?? new Refusal(500, "The model failed on this request; the server's log has the reason.");
  }

  function record({ method, routeOptions, socket, taken, startedAt }: FastifyRequest, status: number): void {
    const entry: RequestRecord = {
      time: new Date().toISOString(),
      client: exchanges.clientOf(socket),
      method,
      route: routeOptions.url ?? 'other',
      status,
      milliseconds: Math.round(10 * (performance.now() - startedAt)) / 10,
      texts: taken?.texts,
      model: taken?.model,
    };
    metrics.answered(entry);
    options.onRequest(entry);
  }

  const app = fastify({
    bodyLimit: LIMITS.bodyBytes,
    requestTimeout: RECEIVE_MS,
    // Node.js checks this often, and would give the body the longer of its two timeouts.
    http: { headersTimeout: RECEIVE_MS, connectionsCheckingInterval: 1000 },
    return503OnClosing: false,
    // By default a number would pass for a text, and an unknown key would vanish.
    ajv: { customOptions: { coerceTypes: false, removeAdditional: false, keywords: ['example'] } },
    schemaErrorFormatter: refuseBody,
  });
  const exchanges = new Exchanges(app.server);
  app.decorateRequest('startedAt', 0).decorateRequest('taken', undefined);
  // The very bytes that `predict --json` prints.
  app.setSerializerCompiler(() => (answer) => printable(JSON.stringify(answer)));
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>('application/json', { parseAs: 'buffer' }, async (_: unknown, bytes: Buffer) =>
    parseBody(bytes),
  );
  app.addHook('onRequest', (request, _, done) => {
    request.startedAt = performance.now();
    done();
  });
  app.addHook('preHandler', (_, __, done) => done(isClosing ? new Refusal(503, 'The server is stopping.') : undefined));
  // Unlike `onResponse`, this is reached for a client that has gone too.
  app.addHook('onSend', (request, reply, _, done) => {
    reply.header('x-content-type-options', 'nosniff');
    if (isClosing) reply.header('connection', 'close');
    if (reply.statusCode === 401) reply.header('www-authenticate', 'Bearer');
    if (reply.statusCode === 429 || reply.statusCode === 503) reply.header('retry-after', 1);
    record(request, reply.statusCode);
    done();
  });
  app.setErrorHandler((error: Error, request, reply) => {
    const { statusCode, message } = refuse(error, request);
    reply.code(statusCode);
    return { error: message };
  });
  app.setNotFoundHandler(({ method, url }) => {
    throw new Refusal(404, `There is no ${method} ${url}; this server has ${ROUTES}.`);
  });

  await app.register(swagger, {
    openapi: {
      info: { title: 'acbilstm', version: VERSION },
      ...(token && {
        components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
        security: [{ token: [] }],
      }),
    },
  });
  await addPage(app, { needsToken: token !== undefined });
  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
  app.get('/health', { schema: healthSchema }, () => ({ status: 'ok', waiting: queue.waiting }));

  await app.register(async (guarded) => {
    if (token !== undefined) {
      const errorResponse = (): { error: string } => ({ error: NEEDS_TOKEN });
      // `rfc6749` takes the word "Bearer" in any case.
      await guarded.register(bearerAuth, { keys: [token], errorResponse, specCompliance: 'rfc6749' });
    }
    addModelRoutes(guarded, { models, queue, exchanges, metrics, refuse, record });
  });

  await app.listen({ host, port }).catch(async (error) => {
    await app.close();
    throw explainListenFailure(error, options);
  });
  const bound = app.server.address() as AddressInfo;
  const warning = exposureWarning(bound.address, token);
  if (warning) reporter.warn(warning);

  return {
    url: urlOf({ host: bound.address, port: bound.port }),
    async close(): Promise<void> {
      isClosing = true;
      // The HTTP server's own `close` would also cut off an answer that a slow client is still reading.
      Server.prototype.close.call(app.server);
      await models.idle();
      await Promise.race([exchanges.finished(), setTimeout(FLUSH_MS, undefined, { ref: false })]);
      // What is left is idle or has not sent a whole request, and Node.js would wait for it.
      app.server.closeAllConnections();
      await app.close();
    },
  };
}
