export async function doctor(): Promise<{ name: string; status: 'ok' | 'unavailable' | 'broken'; detail: string }[]> {
  return [];
}
