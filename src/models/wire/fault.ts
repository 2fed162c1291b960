/** An error that the server reported, with a bad status or inside a good response. */
export class ServerFault extends Error {
  readonly body: unknown;

  constructor(body: unknown) {
    super("The server reported an error.");
    this.body = body;
  }
}
