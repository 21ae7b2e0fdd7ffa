export default async function stopServers() {
  for (const stop of globalThis.testServerStops.splice(0).reverse()) await stop();
}
