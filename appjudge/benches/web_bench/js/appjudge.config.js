// The project's own settings, with our browser and reporters. Playwright compiles this to whichever kind of module
// the project uses.
import settings from "./playwright.config";

const withOurBrowser = (use = {}) => ({
  ...use,
  headless: true,
  launchOptions: { ...settings.use?.launchOptions, ...use.launchOptions, executablePath: process.env.APPJUDGE_BROWSER },
});

export default {
  ...settings,
  // Some projects search their whole folder, where a solution could add specs.
  testDir: "./test",
  outputDir: `${process.env.TMPDIR}/test-results`,
  reporter: [["line"], ["./appjudge.reporter.cjs"]],
  use: withOurBrowser(settings.use),
  projects: settings.projects?.map((project) => ({ ...project, use: withOurBrowser(project.use) })),
};
