import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { userMessageOf } from "../../src/doors/acp/prompt.ts";

const uriOf = (path) => pathToFileURL(path).href;
const mention = (uri) => userMessageOf([{ type: "resource_link", name: "file", uri }], resolve("/shop")).text;

it("names a file in the project by its relative path, and any other by its URI", () => {
  expect(mention(`${uriOf("/shop/cart.ts")}#L3`)).toBe("cart.ts#L3");
  expect(mention(uriOf("/shop/..notes.md"))).toBe("..notes.md");
  expect(mention(uriOf("/shop"))).toBe(".");
  expect(mention(uriOf("/shop-old/cart.ts"))).toBe(uriOf("/shop-old/cart.ts"));
});
