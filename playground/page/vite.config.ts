import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../../dist/playground/page",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    // The page only ever travels over loopback.
    chunkSizeWarningLimit: 2000,
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
