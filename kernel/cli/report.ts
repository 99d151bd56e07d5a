// How the commands report.

export const EXIT = { failed: 1, couldNotRun: 2 } as const

export const indented = (text: string, by = '  '): string => text.replace(/^(?=.)/gm, by)
