"""Whether what a fix relies on is the same in the candidate as in upstream's fixed tree.

One mechanism serves every rule. `sites` finds each changed function in both trees and pairs its
statements; `sides` resolves a name in either tree; each rule asks one question of both and gives a
`Mismatch` where the answers differ in a way that can matter. `survey` lists the rules.
Nothing here does I/O of its own: trees are read through `surroundings.Files`.
"""
