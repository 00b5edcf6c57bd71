import { defineConfig } from "vite";

// Slotwise itself needs no configuration. The plain page needs no build.
export default defineConfig({ build: { rollupOptions: { input: ["react/index.html", "iframe/index.html"] } } });
