import { Hono } from "hono";
import { ThoughtloopError } from "../../core/errors.ts";
import { clip } from "../../core/json.ts";
import { warnOfUnknown } from "../../core/unknown-options.ts";
import { failureResponse } from "./failure.ts";
import { bearer, sameSite, strictHeaders } from "./guard.ts";
import { Launcher } from "./launcher.ts";
import { openApi } from "./openapi.ts";
import { type HandlerOptions, settingsOf } from "./options.ts";
import { pageOf } from "./page.ts";
import { readRoutes } from "./read-routes.ts";
import { handlerOf } from "./route.ts";
import { Streams } from "./streams.ts";
import { writeRoutes } from "./write-routes.ts";

export interface Handler {
  /** Answers a request for the viewer's page or the API. */
  fetch(request: Request): Promise<Response>;
  /** Cancels the runs in flight, which can be resumed later, and ends the event streams. The journal stays open. */
  close(): Promise<void>;
}

/**
 * The viewer and the API as a fetch handler, for a server of your own. The viewer opens at `BASE_PATH/#/?token=TOKEN`,
 * and keeps the token in the browser's local storage. Its page cannot be framed.
 */
export function createHandler<Answer, Context>(options: HandlerOptions<Answer, Context>): Handler {
  warnOfUnknown("createHandler()", options, [
    "agent",
    "journal",
    "token",
    "hosts",
    "basePath",
    "maxRuns",
    "maxStreams",
    "maxBodyBytes",
    "context",
    "meta",
    "journalFlag",
    "onError",
  ]);
  const settings = settingsOf(options as HandlerOptions);
  const { basePath, maxBodyBytes } = settings;
  const streams = new Streams(settings);
  const launcher = new Launcher(settings, (event) => streams.publish(event));
  const routes = [...readRoutes(settings, streams), ...writeRoutes(settings.journal, launcher)];
  const api = `${basePath}/api`;

  const app = new Hono({ strict: false });
  app.onError((error) => failureResponse(error, settings.onError));
  app.use(strictHeaders, sameSite(settings.hosts));
  // The page holds no data, so it needs no token: it gets that from the link's fragment.
  app.get(basePath || "/", async (c) => {
    const { html, policy } = await pageOf();
    return c.html(html, 200, { "content-security-policy": `${policy}; frame-ancestors 'none'` });
  });
  app.use(`${api}/*`, bearer(settings.token));
  app.get(`${api}/openapi.json`, (c) => c.json(openApi(routes, basePath)));
  for (const route of routes) app.on(route.method, api + route.path, handlerOf(route, maxBodyBytes));
  for (const { path } of routes) {
    const methods = routes.filter((route) => route.path === path).map((route) => route.method.toUpperCase());
    app.all(api + path, (c) => {
      c.header("allow", methods.join(", "));
      return c.json(
        { error: { code: "wrong-method", message: `This path takes ${methods.join(" or ")}, not ${c.req.method}.` } },
        405,
      );
    });
  }
  app.all("*", (c) => {
    throw new ThoughtloopError(
      "not-found",
      `There is nothing at ${clip(c.req.path, 100)}. ${api}/openapi.json lists the API.`,
    );
  });

  return {
    fetch: async (request) => app.fetch(request),
    async close() {
      await launcher.close();
      streams.close();
    },
  };
}
