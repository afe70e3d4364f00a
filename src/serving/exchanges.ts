import { setMaxListeners } from 'node:events';
import type { Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { Refusal } from './refusals.js';
import { Tally } from './tally.js';

const GONE = new Refusal(499, 'The client has gone.');

interface Connection {
  /** A socket forgets its address when it closes. */
  address: string | undefined;
  /** Its requests share one, since making a signal costs more than a small model's prediction. */
  signal: AbortSignal;
  unsent: Set<ServerResponse>;
}

/** The accepted requests whose answers are not yet sent. */
export class Exchanges {
  private readonly connections = new WeakMap<Socket, Connection>();
  private readonly unsent = new Tally();

  constructor(server: Server) {
    // The socket is watched, since a response that waits its turn in a pipeline is not told of a disconnection.
    server.on('connection', (socket: Socket) => {
      const controller = new AbortController();
      const connection: Connection = { address: socket.remoteAddress, signal: controller.signal, unsent: new Set() };
      setMaxListeners(0, controller.signal); // A pipeline may hold any number of requests.
      this.connections.set(socket, connection);
      socket.once('close', () => {
        for (const response of connection.unsent) this.end(connection, response);
        controller.abort(GONE);
      });
    });
  }

  clientOf(socket: Socket): string | undefined {
    return this.connections.get(socket)?.address;
  }

  /** The signal aborts when the client goes. */
  accept(response: ServerResponse): AbortSignal {
    const connection = this.connections.get(response.req.socket);
    if (!connection || connection.signal.aborted) return AbortSignal.abort(GONE);
    connection.unsent.add(response);
    this.unsent.add();
    response.on('finish', () => this.end(connection, response));
    return connection.signal;
  }

  finished(): Promise<void> {
    return this.unsent.none();
  }

  private end(connection: Connection, response: ServerResponse): void {
    if (connection.unsent.delete(response)) this.unsent.remove();
  }
}
