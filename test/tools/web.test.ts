import { gzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { fetchUrl, webSearch, wikipedia } from "../../src/tools/index.ts";
import { isPublicAddress } from "../../src/tools/web/addresses.ts";
import { observe, pdfOf, serve } from "./support.ts";

const fetchOne = async (options, url, start?) =>
  (await observe({ get: fetchUrl(options) }, ["get", { url, start }]))[0];
const redirect = (response, location) => void response.writeHead(302, { location }).end();
const typed = (response, type, body) => void response.writeHead(200, { "content-type": type }).end(body);

describe("the address check", () => {
  it.each(
    `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1
     ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fc00::1 fe80::1 fec0::1 ff02::1 nonsense`.split(/\s+/),
  )("calls %s private", (address) => expect(isPublicAddress(address)).toBe(false));

  it.each(["93.184.216.34", "172.32.0.1", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"])(
    "calls %s public",
    (address) => expect(isPublicAddress(address)).toBe(true),
  );
});

describe("fetch_url", () => {
  it("refuses a private address however it is written or resolved", async () => {
    const { port, requests } = await serve(() => "private");
    for (const host of ["127.0.0.1", "127.1", "0x7f000001", "[::ffff:127.0.0.1]", "inside.test"]) {
      const observation = await fetchOne({ resolve: async () => ["127.0.0.1"] }, `http://${host}:${port}/`);
      expect(observation).toMatchObject({ error: "failed", text: expect.stringContaining("private address") });
    }
    expect(requests).toEqual([]);
  });

  it("checks every redirect, and stops a circle of them", async () => {
    const other = await serve(() => "private");
    const first = await serve(({ pathname }, response) =>
      redirect(response, { "/out": other.url, "/data": "data:,x" }[pathname] ?? "/again"),
    );
    const options = { allowPrivate: [first.host] };
    expect((await fetchOne(options, `${first.url}/out`)).text).toContain("private address");
    expect((await fetchOne(options, `${first.url}/data`)).text).toContain("Only http and https");
    expect((await fetchOne(options, `${first.url}/again`)).text).toContain("more than 5 times");
    expect(other.requests).toEqual([]);
  });

  it("connects to the address that it checked, without asking twice", async () => {
    const { port, requests } = await serve(() => "hello");
    const resolve = vi.fn(async () => ["127.0.0.1"]);
    expect((await fetchOne({ allowPrivate: ["wiki.test"], resolve }, `http://wiki.test:${port}/`)).text).toBe("hello");
    expect(resolve).toHaveBeenCalledOnce();
    expect(requests[0].headers.host).toBe(`wiki.test:${port}`);
  });

  it("reads HTML, PDF and long text in parts, and names the page that it ended at", async () => {
    const { url } = await serve(({ pathname }, response) => {
      if (pathname === "/") return redirect(response, "/a/page");
      if (pathname === "/pdf") return pdfOf("Tide table.");
      if (pathname === "/long") return "abcdefghij";
      response.setHeader("content-encoding", "gzip");
      typed(
        response,
        "text/html; charset=ISO-8859-1",
        gzipSync(Buffer.from('<title>Café</title><a href="menu">Menu</a>', "latin1")),
      );
    });
    const allowed = { allowPrivate: true };
    expect(await fetchOne(allowed, url)).toMatchObject({
      text: `[Café]\nMenu <${url}/a/menu>`,
      sources: [{ title: "Café", url: `${url}/a/page` }],
    });
    expect((await fetchOne(allowed, `${url}/pdf`)).text).toBe("Tide table.");
    expect((await fetchOne({ ...allowed, maxChars: 4 }, `${url}/long`, 4)).text).toMatch(/^efgh\n.*start 8/);
  });

  it.each([
    ["text/html; charset=iso-2022-jp", "\x1b$BEl5~\x1b(B", "東京"],
    ['text/plain; Charset="KOI8-R"', "\xc4\xc1", "да"],
    ["text/plain; charset=utf-16le", "o\0k\0", "ok"],
    ["text/plain; charset=iso-8859-1", "\xc3\xa9 \x80", "Ã© €"],
    ["text/plain; charset=unheard-of", "\xc3\xa9", "é"],
    ["text/html; charset=utf-8", '<meta charset="gbk">M\xc3\xa1laga \xa9', "Málaga \ufffd"],
    ["text/html", '<meta charset="gbk">\xb1\xb1\xbe\xa9', "北京"],
    ["text/html; charset=gbk", "\xef\xbb\xbf\xc3\xa9", "é"],
  ])("decodes as a browser does: %s", async (type, bytes, text) => {
    const { url } = await serve((_, response) => typed(response, type, Buffer.from(bytes, "latin1")));
    expect((await fetchOne({ allowPrivate: true }, url)).text).toBe(text);
  });

  it("says why a page cannot be read", async () => {
    const { url } = await serve(({ pathname }, response) => {
      if (pathname === "/image") return typed(response, "image/png", "x");
      if (pathname === "/zeros") return typed(response, "application/octet-stream", "\0\0");
      if (pathname === "/cut") return void response.write("half", () => response.destroy());
      if (pathname === "/missing") response.statusCode = 404;
      if (pathname === "/packed") response.setHeader("content-encoding", "gzip");
      return (
        { "/large": () => Buffer.alloc(11 << 20), "/packed": () => gzipSync(Buffer.alloc(11 << 20)) }[pathname]?.() ??
        ""
      );
    });
    const reasons = {
      image: "image/png",
      zeros: "binary data",
      cut: "failed",
      missing: "HTTP 404",
      large: "10 MB",
      packed: "10 MB",
      blank: "no text",
    };
    for (const [path, reason] of Object.entries(reasons)) {
      expect(await fetchOne({ allowPrivate: true }, `${url}/${path}`)).toMatchObject({
        error: "failed",
        text: expect.stringContaining(reason),
      });
    }
    expect((await fetchOne({}, "tide tables")).text).toContain("not a URL");
  });
});

describe("web_search", () => {
  const searchOne = async (options, query) => (await observe({ web: webSearch(options) }, ["web", { query }]))[0];

  it("asks SearXNG, with the query as text", async () => {
    const { host, requests } = await serve(() => ({
      results: [{ url: "https://a.test/", title: "A", content: "1 <b" }, { url: "javascript:x" }, null],
    }));
    const observation = await searchOne({ baseUrl: `http://me:p%40ss@${host}/searx/` }, "!!tides&format=csv");
    expect(observation).toMatchObject({
      text: "[A] https://a.test/\n1 <b",
      sources: [{ title: "A", url: "https://a.test/" }],
    });
    expect(requests[0].url.href).toBe("http://server/searx/search?q=tides%26format%3Dcsv&format=json");
    expect(requests[0].headers.authorization).toBe(`Basic ${btoa("me:p@ss")}`);
  });

  it("asks Brave, and keeps the key from a server that it is redirected to", async () => {
    const other = await serve(() => ({
      web: { results: [{ url: "https://a.test/", title: "A &amp; B", description: "<strong>x</strong>" }] },
    }));
    const first = await serve((_url, response) => redirect(response, other.url));
    expect((await searchOne({ baseUrl: first.url, apiKey: "key" }, "tides")).text).toBe("[A & B] https://a.test/\nx");
    expect([first, other].map(({ requests }) => requests[0].headers["x-subscription-token"])).toEqual([
      "key",
      undefined,
    ]);
  });

  it("names the mend when there is no service, or it will not answer", async () => {
    vi.stubEnv("SEARXNG_URL", "").stubEnv("BRAVE_API_KEY", "");
    expect(() => webSearch()).toThrow(/SEARXNG_URL.*BRAVE_API_KEY/);
    const { url: baseUrl } = await serve(({ searchParams }, response) => {
      if (searchParams.get("q") === "off") response.statusCode = 403;
      return searchParams.get("q") === "down" ? { results: [], unresponsive_engines: [["one", "timeout"]] } : "<html>";
    });
    expect((await searchOne({ baseUrl }, "off")).text).toContain("search.formats");
    expect((await searchOne({ baseUrl }, "down")).text).toContain("one: timeout");
    expect((await searchOne({ baseUrl }, "page")).text).toContain("JSON");
  });
});

describe("wikipedia, against a mock of the MediaWiki API", () => {
  const PAGES = [
    {
      title: "Skerry Light",
      fullurl: "https://wiki.test/Skerry_Light",
      extract: "One lamp. Two. Three.\n\n== Lamp ==\nFour. Five. Six lamps.",
    },
    { title: "Skerry", extract: "Skerry may refer to:", pageprops: { disambiguation: "" } },
  ];
  const api = ({ searchParams: asked }) => {
    if (asked.has("titles")) return { query: { pages: PAGES.filter(({ title }) => title === asked.get("titles")) } };
    const query = asked.get("srsearch").toLowerCase();
    if (query === "busy") return { error: { code: "cirrussearch-too-busy-error", info: "Search is too busy." } };
    return { query: { search: PAGES.filter(({ title }) => !asked.has("srwhat") || title.toLowerCase() === query) } };
  };

  it("gives five sentences or similar titles, and looks up in the last page that it opened", async () => {
    const tools = wikipedia({ apiUrl: `${(await serve(api)).url}/w/api.php` });
    const search = (query) => ["search", { query }];
    const lookup = (keyword) => ["lookup", { keyword }];
    const found = await observe(
      tools,
      search("skerry light"),
      lookup("lamp"),
      search("Light"),
      search("Skerry"),
      lookup("Lamp"),
      lookup("LAMP"),
      search("busy"),
    );
    expect(found).toMatchObject([
      { text: "One lamp. Two. Three. Four. Five.", sources: [{ title: "Skerry Light", url: PAGES[0].fullurl }] },
      { text: "(Result 1 / 2) One lamp." },
      { text: "Could not find Light. Similar: ['Skerry Light', 'Skerry']." },
      { text: "Could not find Skerry. Similar: ['Skerry Light']." },
      { text: "(Result 2 / 2) Six lamps." },
      { text: "No more results in Skerry Light." },
      { error: "failed", text: expect.stringContaining("too busy") },
    ]);
  });

  it("gives its contact, downloads a page once, and obeys Retry-After", async () => {
    const waits = ["0", undefined, undefined, "3600"];
    const { url, requests } = await serve((url, response) => {
      const wait = waits.shift();
      return wait ? void response.writeHead(429, { "retry-after": wait }).end() : api(url);
    });
    const search = (query) => ["search", { query }];
    const calls = [search("Skerry Light"), ["lookup", { keyword: "six" }], search("a"), search("b")];
    const refusal = { text: expect.stringMatching(/no more requests for 3\d+ s/) };
    expect(
      await observe(wikipedia({ apiUrl: `${url}/w/api.php`, contact: "ops@example.com" }), ...calls),
    ).toMatchObject([
      { text: expect.stringContaining("One lamp.") },
      { text: "(Result 1 / 1) Six lamps." },
      refusal,
      refusal,
    ]);
    expect(requests.map(({ headers }) => headers["user-agent"])).toEqual(
      Array(4).fill("thoughtloop/0.1 (ops@example.com)"),
    );
  });

  it("takes only a language code into the host name", () => {
    expect(() => wikipedia({ language: "a.test/" })).toThrow(/code/);
  });
});
