<beast version="1.10.4"><taxa id="taxa"><taxon id="ant"/><taxon id="bee"/><taxon id="cod"/><taxon id="doe"/><taxon id="elk_2"/></taxa><alignment id="a1" dataType="nucleotide">
<sequence><taxon idref="ant"/>TTCCCAGACRGTTTTGTGGTCAAATATGATCATATACATCTGGGC</sequence>
<sequence><taxon idref="bee"/>CTTCCAAACCGTTTTGCGGGCAAGTAGGATCATATACATCTGGGC</sequence>
<sequence><taxon idref="cod"/>TCCCCAAACCGTCTTTTGGTTCAGTATGATCATATACATCAGGGC</sequence>
<sequence><taxon idref="doe"/>TTCCCAGACRGTTTTCTAGATAGGTATGATCATATGCATCTGAGC</sequence>
<sequence><taxon idref="elk_2"/>CTTCCAAACCGTCTTCTGGATGTATATGATCATATGCATCTGAGC</sequence></alignment><alignment id="a2" dataType="nucleotide">
<sequence><taxon idref="ant"/>CCATTCGCCGACTATCATA</sequence>
<sequence><taxon idref="bee"/>CTATTCGCCGACTATCATA</sequence>
<sequence><taxon idref="cod"/>CGACTCGCTGACTATCATA</sequence>
<sequence><taxon idref="doe"/>CCATTCGCCGACTATCATA</sequence>
<sequence><taxon idref="elk_2"/>CCACTCGAAGTCTATCATA</sequence></alignment><mergePatterns id="geneA.CP1+2.patterns">
<patterns from="1" every="3" strip="false"><alignment idref="a1"/></patterns>
<patterns from="2" every="3" strip="false"><alignment idref="a1"/></patterns></mergePatterns>
<patterns id="geneA.CP3.patterns" from="3" every="3" strip="false"><alignment idref="a1"/></patterns>
<patterns id="geneB.patterns" from="1" strip="false"><alignment idref="a2"/></patterns><constantSize id="c" units="years"><populationSize><parameter id="constant.popSize" value="1" lower="0.0" /></populationSize></constantSize><coalescentSimulator id="st"><taxa idref="taxa"/><constantSize idref="c"/></coalescentSimulator>
<treeModel id="treeModel"><coalescentTree idref="st"/><rootHeight><parameter id="treeModel.rootHeight"/></rootHeight><nodeHeights internalNodes="true"><parameter id="ih"/></nodeHeights></treeModel><coalescentLikelihood id="coalescent"><model><constantSize idref="c"/></model><populationTree>
<treeModel idref="treeModel"/></populationTree></coalescentLikelihood><discretizedBranchRates id="br">
<treeModel idref="treeModel"/>
<distribution><logNormalDistributionModel meanInRealSpace="true"><mean><parameter id="ucld.mean" value="0.3" lower="0.0" /></mean><stdev><parameter id="ucld.stdev" value="0.4" lower="0.0" /></stdev></logNormalDistributionModel></distribution><rateCategories><parameter id="cats"/></rateCategories></discretizedBranchRates>
<HKYModel id="geneA.CP1+2.m"><frequencies><frequencyModel dataType="nucleotide"><frequencies><parameter id="geneA.CP1+2.frequencies" value="0.25 0.25 0.25 0.25"/></frequencies></frequencyModel></frequencies><kappa><parameter id="geneA.CP1+2.kappa" value="2" lower="0.0" /></kappa></HKYModel>
<siteModel id="geneA.CP1+2.s"><substitutionModel>
<HKYModel idref="geneA.CP1+2.m"/></substitutionModel><relativeRate weight="2.1333333333333333"><parameter id="geneA.CP1+2.nu" value="0.3333333333333333" lower="0.0" /></relativeRate><gammaShape gammaCategories="4"><parameter id="geneA.CP1+2.alpha" value="0.5" lower="0.0" /></gammaShape></siteModel>
<HKYModel id="geneA.CP3.m"><frequencies><frequencyModel dataType="nucleotide">
<patterns idref="geneA.CP3.patterns"/><frequencies><parameter id="geneA.CP3.frequencies" dimension="4"/></frequencies></frequencyModel></frequencies><kappa><parameter id="geneA.CP3.kappa" value="2" lower="0.0" /></kappa></HKYModel>
<siteModel id="geneA.CP3.s"><substitutionModel>
<HKYModel idref="geneA.CP3.m"/></substitutionModel><relativeRate weight="4.266666666666667"><parameter id="geneA.CP3.nu" value="0.3333333333333333" lower="0.0" /></relativeRate><gammaShape gammaCategories="4"><parameter id="geneA.CP3.alpha" value="0.5" lower="0.0" /></gammaShape></siteModel>
<gtrModel id="geneB.m"><frequencies><frequencyModel dataType="nucleotide"><frequencies><parameter id="geneB.frequencies" value="0.25 0.25 0.25 0.25"/></frequencies></frequencyModel></frequencies><rateAC><parameter id="geneB.ac" value="1" lower="0.0" /></rateAC><rateAG><parameter id="geneB.ag" value="1" lower="0.0" /></rateAG><rateAT><parameter id="geneB.at" value="1" lower="0.0" /></rateAT><rateCG><parameter id="geneB.cg" value="1" lower="0.0" /></rateCG><rateGT><parameter id="geneB.gt" value="1" lower="0.0" /></rateGT></gtrModel>
<siteModel id="geneB.s"><substitutionModel>
<gtrModel idref="geneB.m"/></substitutionModel><relativeRate weight="3.3684210526315788"><parameter id="geneB.nu" value="0.3333333333333333" lower="0.0" /></relativeRate><gammaShape gammaCategories="4"><parameter id="geneB.alpha" value="0.5" lower="0.0" /></gammaShape><proportionInvariant><parameter id="geneB.pInv" value="0.2" lower="0.0" upper="1.0"/></proportionInvariant></siteModel><compoundParameter id="allMus"><parameter idref="geneA.CP1+2.nu"/><parameter idref="geneA.CP3.nu"/><parameter idref="geneB.nu"/></compoundParameter>
<treeDataLikelihood id="treeLikelihood" useAmbiguities="false"><partition>
<patterns idref="geneA.CP1+2.patterns"/>
<siteModel idref="geneA.CP1+2.s"/></partition><partition>
<patterns idref="geneA.CP3.patterns"/>
<siteModel idref="geneA.CP3.s"/></partition><partition>
<patterns idref="geneB.patterns"/>
<siteModel idref="geneB.s"/></partition>
<treeModel idref="treeModel"/><discretizedBranchRates idref="br"/></treeDataLikelihood>
<operators id="ops">
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="ucld.mean"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="ucld.stdev"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneA.CP1+2.kappa"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneA.CP1+2.alpha"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneA.CP3.kappa"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneA.CP3.alpha"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.ac"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.ag"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.at"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.cg"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.gt"/></scaleOperator>
<scaleOperator scaleFactor="0.75" weight="1"><parameter idref="geneB.alpha"/></scaleOperator>
<deltaExchange delta="0.02" weight="1"><parameter idref="geneA.CP1+2.frequencies"/></deltaExchange>
<deltaExchange delta="0.02" weight="1"><parameter idref="geneB.frequencies"/></deltaExchange>
<deltaExchange delta="0.02" weight="1"><parameter idref="allMus"/></deltaExchange><narrowExchange weight="10">
<treeModel idref="treeModel"/></narrowExchange><wilsonBalding weight="5">
<treeModel idref="treeModel"/></wilsonBalding><uniformOperator weight="10"><parameter idref="ih"/></uniformOperator><uniformIntegerOperator weight="3"><parameter idref="cats"/></uniformIntegerOperator></operators>
<mcmc id="mcmc" chainLength="400"><joint id="joint"><prior id="prior"><coalescentLikelihood idref="coalescent"/></prior><likelihood id="likelihood">
<treeDataLikelihood idref="treeLikelihood"/></likelihood></joint>
<operators idref="ops"/>
<log id="f" logEvery="100" fileName="r.log" overwrite="true"><joint idref="joint"/><prior idref="prior"/><likelihood idref="likelihood"/><parameter idref="treeModel.rootHeight"/><parameter idref="ucld.mean"/><parameter idref="ucld.stdev"/><parameter idref="geneA.CP1+2.kappa"/><parameter idref="geneA.CP1+2.alpha"/><parameter idref="geneA.CP3.kappa"/><parameter idref="geneA.CP3.alpha"/><parameter idref="geneB.ac"/><parameter idref="geneB.ag"/><parameter idref="geneB.at"/><parameter idref="geneB.cg"/><parameter idref="geneB.gt"/><parameter idref="geneB.alpha"/><parameter idref="geneA.CP1+2.frequencies"/><parameter idref="geneB.frequencies"/><parameter idref="allMus"/><parameter idref="geneB.pInv"/>
<treeDataLikelihood idref="treeLikelihood"/></log><logTree id="t" logEvery="100" nexusFormat="true" fileName="r.trees" sortTranslationTable="true">
<treeModel idref="treeModel"/><trait name="rate" tag="rate"><discretizedBranchRates idref="br"/></trait><joint idref="joint"/></logTree></mcmc></beast>