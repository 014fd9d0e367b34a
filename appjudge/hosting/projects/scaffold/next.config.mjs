// Takes the place of a project's Next settings, so that the build stops only where the development server would.

import own from "./OWN_CONFIG";

export default async (...values) => {
  const config = await (typeof own === "function" ? own(...values) : own);
  return {
    ...config,
    output: undefined,
    distDir: ".next",
    typescript: { ...config.typescript, ignoreBuildErrors: true },
    images: { ...config.images, unoptimized: true },
  };
};
