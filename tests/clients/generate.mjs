// Usage: node generate.mjs SCHEMA_URL. As the command `openapi-typescript` does, but a file is a Blob, not a string.
import { writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";
import ts from "typescript";

const transform = ({ format }) => (format === "binary" ? ts.factory.createTypeReferenceNode("Blob") : undefined);
await writeFile("api.d.ts", astToString(await openapiTS(new URL(process.argv[2]), { transform })));
