// Serves dist/ on loopback.
import { context } from "esbuild";

const server = await context({});
const port = process.env.PORT ? { port: Number(process.env.PORT) } : {};
const address = await server.serve({ host: "127.0.0.1", servedir: "dist", ...port });
console.log(`Slotwise is at http://127.0.0.1:${address.port}/`);
