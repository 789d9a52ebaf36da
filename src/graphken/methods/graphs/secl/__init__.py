"""SECL, with its coding trees and their encoder."""
